apiVersion: v1
kind: Service
metadata: {name: orders, namespace: shop}
spec:
  selector: {app: orders}
  sessionAffinity: ClientIP
  sessionAffinityConfig: {clientIP: {timeoutSeconds: 600}}
  internalTrafficPolicy: Cluster
  ports:
    - {name: http, port: 80, targetPort: http, protocol: TCP, appProtocol: http}
    - {name: metrics, port: 9090, targetPort: 9090}
---
apiVersion: v1
kind: Service
metadata: {name: edge}
spec:
  type: LoadBalancer
  selector: {app: edge}
  externalTrafficPolicy: Local
  healthCheckNodePort: 31999
  loadBalancerClass: example.com/internal
  loadBalancerSourceRanges: [10.0.0.0/8, "2001:db8::/32"]
  ipFamilyPolicy: PreferDualStack
  ipFamilies: [IPv4]
  ports: [{name: https, port: 443, nodePort: 30443}, {name: quic, port: 443, nodePort: 30443, protocol: UDP}]
---
apiVersion: v1
kind: Service
metadata: {name: admin}
spec: {type: NodePort, clusterIP: 10.96.10.10, externalIPs: [192.0.2.10], ports: [{port: 8080, nodePort: 30080}]}
---
apiVersion: v1
kind: Service
metadata: {name: postgres}
spec: {clusterIP: None, publishNotReadyAddresses: true, selector: {app: postgres}}
---
apiVersion: v1
kind: Service
metadata: {name: mail}
spec: {type: ExternalName, externalName: mail.example.com}
---
apiVersion: v1
kind: Endpoints
metadata: {name: legacy}
subsets: [{addresses: [{ip: 192.0.2.20}], ports: [{name: sql, port: 5432}]}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: shop, annotations: {cert-manager.io/cluster-issuer: public}}
spec:
  ingressClassName: nginx
  defaultBackend: {resource: {apiGroup: storage.example.com, kind: Bucket, name: assets}}
  tls: [{hosts: [shop.example.com, "*.example.com"], secretName: shop-tls}]
  rules:
    - host: shop.example.com
      http:
        paths:
          - {path: /orders, pathType: Prefix, backend: {service: {name: orders, port: {number: 80}}}}
          - {path: /health, pathType: Exact, backend: {service: {name: orders, port: {name: http}}}}
    - host: "*.example.com"
      http: {paths: [{path: /(.*), pathType: ImplementationSpecific, backend: {service: {name: edge, port: {number: 443}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: nginx}
spec:
  controller: k8s.io/ingress-nginx
  parameters: {apiGroup: example.com, kind: Settings, name: edge, scope: Namespace, namespace: edge}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: orders}
spec:
  podSelector: {matchLabels: {app: orders}}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: edge}}, podSelector: {}}
        - ipBlock: {cidr: 10.0.0.0/16, except: [10.0.1.0/24]}
      ports: [{protocol: TCP, port: http}]
  egress:
    - to: [{podSelector: {matchExpressions: [{key: app, operator: NotIn, values: [admin]}]}}]
      ports: [{protocol: UDP, port: 53}, {port: 8000, endPort: 8100}]
