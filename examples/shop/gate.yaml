versions: {python: "3.12", kubernetes: "1.34"}
env:
  SHOP_DSN: {type: url, secret: true}
  AWS_REGION: {equals: eu-central-1}
services:
  shop:
    image: registry.example.com/shop
    dockerfile: Dockerfile
    env: [SHOP_DSN]
packages: {forbid: [aiohttp]}
database: {url_env: SHOP_DSN}
environments:
  production:
    namespace: shop
    manifests: [k8s]
    pod_security: restricted
    existing: {Secret/shop: [dsn]}
policy:
  registries: [registry.example.com]
  kubectl: {forbid: ["delete namespace"]}
