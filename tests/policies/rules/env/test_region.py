import pytest

from tests.policies.rules.env.support import deployed, reported, verdicts
from tests.support import places, workflow

ERROR = "error region"
PIN = "env: {AWS_REGION: {equals: eu-west-1}}\n"
LOGIN = "- {uses: aws-actions/configure-aws-credentials@v4, with: {aws-region: %s}}"
CLUSTER = "aws eks update-kubeconfig --name shop"
# `HERE` stands for the region.
SPELLINGS = {
    "action": workflow(LOGIN % "'HERE'", CLUSTER),
    "flag": workflow(f"{CLUSTER} --region=HERE"),
    "job-env": workflow(CLUSTER, "aws ecr get-login-password", job="env: {AWS_DEFAULT_REGION: 'HERE'}"),
    "env-and-its-uses": workflow(
        LOGIN % "'${{ env.AWS_REGION }}'",
        f"{CLUSTER} --region $AWS_REGION",
        "docker push 111122223333.dkr.ecr.${{ env.AWS_REGION }}.amazonaws.com/shop",
        job="env: {AWS_REGION: 'HERE'}",
    ),
    "export": workflow(f"export AWS_REGION=HERE\n{CLUSTER}"),
    "configure": workflow("aws configure set default.region HERE"),
    "registry": workflow("docker push 111122223333.dkr.ecr.HERE.amazonaws.com/shop"),
    "gitlab": {".gitlab-ci.yml": f"variables: {{AWS_DEFAULT_REGION: 'HERE'}}\ndeploy: {{script: [{CLUSTER}]}}"},
    "script": {"deploy.sh": f'R=HERE\n{CLUSTER} --region "$R"'},
    "script-export": {"deploy.sh": f"export AWS_DEFAULT_REGION=HERE\n{CLUSTER}"},
    "make": {"Makefile": f"AWS_REGION = HERE\ndeploy:\n\t{CLUSTER} --region $(AWS_REGION)\n"},
    "container": deployed({}, env={"AWS_REGION": "HERE"}, spec=PIN),
    "queue": deployed({}, env={"QUEUE_URL": "https://sqs.HERE.amazonaws.com/111122223333/orders"}, spec=PIN),
    "image": deployed({}, build="ENV AWS_DEFAULT_REGION=HERE", spec=PIN),
    "boto3": {"main.py": 'import boto3\nboto3.client("sqs", region_name="HERE")'},
    "javascript": {"main.ts": "import {S3Client} from '@aws-sdk/client-s3'\nnew S3Client({region: 'HERE'})"},
    "default": deployed({"main.py": 'import os\nos.getenv("AWS_REGION", "HERE")'}, spec=PIN),
}


@pytest.mark.parametrize("files", SPELLINGS.values(), ids=SPELLINGS)
@pytest.mark.parametrize(("region", "expected"), [("us-east-1", ERROR), ("eu-west-1", "")])
def test_the_pin_binds(files, region, expected):
    filled = {path: text.replace("HERE", region) for path, text in files.items()}
    assert verdicts({"gate.yaml": PIN, **filled}) == expected


@pytest.mark.parametrize(
    "files",
    [
        workflow("aws cloudfront create-invalidation --distribution-id E1 --region us-east-1"),
        workflow("aws acm request-certificate --region us-east-1"),
        workflow(LOGIN % "us-east-1", "- {uses: aws-actions/amazon-ecr-login@v2, with: {registry-type: public}}"),
        workflow("aws --endpoint-url http://localhost:4566 s3 mb s3://a --region us-east-1"),
        workflow("aws s3 sync s3://shop s3://shop-backup --region us-east-1"),
        workflow("pytest", job="env: {AWS_DEFAULT_REGION: us-east-1}"),
        workflow(LOGIN % "'${{ vars.REGION }}'", CLUSTER),
        workflow("gcloud run deploy shop --region us-east1"),
        {"tests/conftest.py": 'import boto3\nboto3.client("sqs", region_name="us-east-1")'},
        deployed(
            {"main.py": 'import os\nos.getenv("AWS_REGION", "us-east-1")'}, env={"AWS_REGION": "eu-west-1"}, spec=PIN
        ),
    ],
)
def test_the_pin_does_not_bind(files):
    assert verdicts({"gate.yaml": PIN, **files}) == ""


@pytest.mark.parametrize(
    ("pin", "step"),
    [
        ("GCP_REGION: {equals: europe-west1}", "gcloud container clusters get-credentials shop --zone us-central1-a"),
        ("AZURE_LOCATION: {equals: westeurope}", "az group create -n shop -l eastus"),
        ("AWS_REGION: {one_of: [eu-west-1, eu-west-2]}", f"{CLUSTER} --region eu-west-3"),
    ],
)
def test_other_clouds_and_lists(pin, step):
    assert verdicts({"gate.yaml": f"env: {{{pin}}}", **workflow(step)}) == ERROR


def test_with_no_pin_a_stray_region_is_a_warning():
    [finding] = reported({**deployed({}, env={"AWS_REGION": "eu-west-1"}), **workflow(LOGIN % "us-east-1", CLUSTER)})
    assert (finding.severity, places(finding)) == ("warning", [".github/workflows/deploy.yml:6", "k8s/pod.yaml:9"])


def test_with_no_pin_the_same_step_in_two_regions_is_a_design():
    assert verdicts(workflow(f"{CLUSTER} --region us-east-1", f"{CLUSTER} --region eu-west-1")) == ""
