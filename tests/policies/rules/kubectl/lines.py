from tests.support import findings, workflow

SERVICE = "apiVersion: v1\nkind: Service\nmetadata:\n  name: web\n"
TWO_ENVIRONMENTS = {
    "gate.yaml": """
        environments:
          production:
            context: shop-prod
            namespace: shop
            manifests: [k8s]
          staging: {context: shop-staging, namespace: shop-staging}
        """,
    "k8s/service.yaml": SERVICE,
}


def said(rule, *steps, pin=None, files=None, job=""):
    """A kubectl rule's findings on a CI job."""
    spec = {"gate.yaml": f'versions: {{kubernetes: "{pin}"}}\n'} if pin else {}
    return findings(f"kubectl/{rule}", {**workflow(*steps, job=job), **spec, **(files or {})})


def severities(rule, *steps, **given):
    return " ".join(finding.severity for finding in said(rule, *steps, **given))
