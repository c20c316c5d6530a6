name: deploy
on:
  push:
    branches: [main]
concurrency: production
jobs:
  deploy:
    runs-on: ubuntu-24.04
    environment: production
    env:
      AWS_REGION: eu-central-1
      IMAGE: registry.example.com/shop:${{ github.sha }}
    steps:
      - uses: actions/checkout@v4
      - run: docker build --push -t "$IMAGE" .
      - run: aws eks update-kubeconfig --name shop
      - run: |
          sed -i "s|registry.example.com/shop:1.0.0|$IMAGE|" k8s/shop.yaml
          kubectl apply -n shop -f k8s
          kubectl rollout status -n shop deployment/shop --timeout=3m
