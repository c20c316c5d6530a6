"""Which programs a job starts with, on a hosted runner or in a well-known image."""

from typing import NamedTuple

from policies.model.base_image import base_image
from policies.model.image_name import ImageName
from policies.model.pipeline import Job

# Programs that a project's own dependencies bring, with their package.
OF_PYTHON = {
    **{name: name for name in ("alembic", "django", "flask", "pytest", "poetry", "uv", "pipenv", "pdm", "hatch")},
    "django-admin": "django",
    "uvx": "uv",
}
OF_NODE = ("prisma", "knex", "sequelize", "typeorm", "drizzle-kit", "node-pg-migrate")
_ON_NO_RUNNER = {
    *(*OF_PYTHON, *OF_NODE, "pnpm", "bun", "goose", "migrate", "dbmate", "atlas", "flyway", "liquibase"),
    *("argocd", "flux", "helmfile", "skaffold", "flyctl", "doctl", "eksctl", "sops", "kubeseal", "tofu", "terragrunt"),
}
_ON_RUNNERS = ("kubectl", "helm", "kustomize", "docker", "aws", "gcloud", "az", "terraform")
_NOT_ON_UBUNTU_24 = ("terraform", "heroku")


class ToolImage(NamedTuple):
    has: str
    lacks: str = ""  # beside the tools of other images
    entrypoint: str = ""  # which takes no shell script
    has_shell: bool = True


_KUBECTL = ToolImage("kubectl", "", "kubectl")
_IMAGES = {
    "docker": ToolImage("docker", "bash make python python3 pip npm envsubst"),
    **dict.fromkeys(("bitnami/kubectl", "bitnamilegacy/kubectl", "alpine/kubectl"), _KUBECTL),
    **dict.fromkeys(("registry.k8s.io/kubectl", "rancher/kubectl"), _KUBECTL._replace(has_shell=False)),
    "alpine/helm": ToolImage("helm", "", "helm"),
    "hashicorp/terraform": ToolImage("terraform", "", "terraform"),
    **dict.fromkeys(("amazon/aws-cli", "public.ecr.aws/aws-cli/aws-cli"), ToolImage("aws", "", "aws")),
    "gcr.io/kaniko-project/executor": ToolImage("", "bash", "executor"),
}


def tool_image(reference: str) -> ToolImage | None:
    name = ImageName.parse(reference)
    found = _IMAGES.get(name.repository)
    return found._replace(has_shell="debug" in name.tag) if found and found.entrypoint == "executor" else found


def lacks(job: Job, program: str) -> bool:
    """Whether the job surely starts without the program."""
    if not job.container:
        is_dropped = program in _NOT_ON_UBUNTU_24 and job.runner in ("ubuntu-latest", "ubuntu-24.04")
        return job.platform == "github" and job.runner.startswith("ubuntu") and (program in _ON_NO_RUNNER or is_dropped)
    is_tool = program in _ON_NO_RUNNER or program in _ON_RUNNERS
    if image := tool_image(job.container.image.text):
        return program != image.has and (is_tool or program in image.lacks.split())
    base = base_image(job.container.image.text)
    if not base or base.has("git") is None:
        return False  # an image that is only like a known one may hold anything
    return base.has(program) is False or (is_tool and not base.has(program))
