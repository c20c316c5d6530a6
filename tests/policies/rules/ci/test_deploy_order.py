import pytest

from tests.deliveries import APPLY, MIGRATE, PUSH, SET, WAIT, WEB, found, github, gitlab, job, steps, verdict, workload
from tests.support import places

DEPLOY = f"{SET}\n{WAIT}"
EARLY, UNPUSHED = "deploy-before-migration", "deploy-before-push"
JOB = {"jobs/migrate.yaml": workload("schema", kind="Job", container="command: [alembic, upgrade, head]")}
RUN_JOB = "kubectl delete job schema --ignore-not-found\nkubectl apply -f jobs/migrate.yaml"
AWAIT_JOB = "kubectl wait --for=condition=complete job/schema"
MONOREPO = {
    "api/Dockerfile": "FROM node:22\nCOPY . .\n",
    "api/package.json": "{}",
    "store/Dockerfile": "FROM golang:1.23\nCOPY . .\n",
    "store/go.mod": "module store\n",
    "k8s/api.yaml": workload("api", "example.com/api:1"),
    "k8s/store.yaml": workload("store", "example.com/store:1"),
}


def ships(name):
    image = f"example.com/{name}:$GITHUB_SHA"
    lines = f"docker build --push -t {image} {name}", f"kubectl set image deploy/{name} {name}={image}"
    return job(*lines, f"kubectl rollout status deploy/{name}")


def staged(**needs):
    return github(
        migrate_staging=job(MIGRATE, environment="staging"),
        migrate_prod=job(MIGRATE, environment="production"),
        deploy_prod=job(DEPLOY, environment="production", **needs),
    )


PRISMA = job("cd api && npx prisma migrate deploy")
MIGRATES, DEPLOYS = ("stage: migrate", "python manage.py migrate"), ("stage: deploy", DEPLOY)
CASES = {
    "parallel jobs": (github(migrate=job(MIGRATE), deploy=job(DEPLOY)), EARLY),
    "needs": (github(migrate=job(MIGRATE), deploy=job(DEPLOY, needs="migrate")), ""),
    "needs through another": (github(a=job(MIGRATE), b=job("true", needs="a"), c=job(DEPLOY, needs="b")), ""),
    "never together": (
        github(
            "[push, workflow_dispatch]",
            migrate=job(MIGRATE, if_="github.event_name == 'workflow_dispatch'"),
            deploy=job(DEPLOY, if_="github.event_name == 'push'"),
        ),
        "",
    ),
    "a test's database": (github(test=job(MIGRATE, "pytest"), deploy=job(DEPLOY)), ""),
    "a shared test database": (
        github(test=job(MIGRATE, env="{DATABASE_URL: '${{ secrets.DB }}'}"), deploy=job(DEPLOY)),
        "",
    ),
    "another stage's migration": (staged(needs="migrate_staging"), EARLY),
    "its own stage's migration": (staged(needs="migrate_prod"), ""),
    "steps swapped": (steps(DEPLOY, "flask db upgrade"), EARLY),
    "named as later": (steps(DEPLOY, f"- {{name: Post-deploy migration, run: {MIGRATE}}}"), ""),
    "before and after": (steps("alembic upgrade expand@head", DEPLOY, MIGRATE), ""),
    "the scene set first": (steps(APPLY, "kubectl set env deploy/web QUIET=1", MIGRATE, DEPLOY), ""),
    "a detached Pod": (steps(f"kubectl run m --image={WEB} -- {MIGRATE}", DEPLOY), EARLY),
    "an attached Pod": (steps(f"kubectl run m -i --rm --image={WEB} -- {MIGRATE}", DEPLOY), ""),
    "in the new pods": (steps(DEPLOY, f"kubectl exec deploy/web -- {MIGRATE}"), ""),
    "needs the deploy": (github(deploy=job(DEPLOY), migrate=job(MIGRATE, needs="deploy")), EARLY + "?"),
    "two workflows": (github(deploy=job(DEPLOY)) | github("push", "db", migrate=job(MIGRATE)), EARLY),
    "a manual workflow": (github(deploy=job(DEPLOY)) | github("workflow_dispatch", "db", migrate=job(MIGRATE)), ""),
    "monorepo, its own": (MONOREPO | github(migrate=PRISMA, api=ships("api")), EARLY),
    "monorepo, another's": (MONOREPO | github(migrate=PRISMA, store=ships("store")), ""),
    "a cache": (
        {"cache/redis.yaml": workload("redis", "redis:7")}
        | github(migrate=job(MIGRATE), cache=job("kubectl apply -f cache", "kubectl rollout status deploy/redis")),
        "",
    ),
    "another platform": (github(migrate=job(MIGRATE), deploy=job("flyctl deploy")), EARLY),
    "infrastructure": (steps("terraform apply -auto-approve", MIGRATE), ""),
    "through make": (
        {"Makefile": f"migrate:\n\tgoose -dir db up\nship:\n\t{APPLY}\n\t{WAIT}\n"}
        | github(db=job("make migrate"), deploy=job("make ship")),
        EARLY,
    ),
    "stages in order": (gitlab("migrate, deploy", db=MIGRATES, web=DEPLOYS), ""),
    "stages swapped": (gitlab("deploy, migrate", db=MIGRATES, web=DEPLOYS), EARLY),
    "one stage": (gitlab("deploy", db=("stage: deploy", MIGRATE), web=DEPLOYS), EARLY),
    "empty needs": (gitlab("migrate, deploy", db=MIGRATES, web=("stage: deploy, needs: []", DEPLOY)), EARLY),
    "a manual migration": (gitlab("deploy", db=("stage: deploy, when: manual", MIGRATE), web=DEPLOYS), ""),
    "Job not awaited": (JOB | steps(RUN_JOB, DEPLOY), EARLY),
    "Job awaited too late": (JOB | steps(RUN_JOB, DEPLOY, AWAIT_JOB), EARLY),
    "Job awaited": (JOB | steps(RUN_JOB, AWAIT_JOB, DEPLOY), ""),
    "Job polled": (JOB | steps(RUN_JOB, "until kubectl get job schema | grep 1/1; do sleep 2; done", DEPLOY), ""),
    "Job in the same apply": (JOB | steps(f"{RUN_JOB} -f k8s", WAIT), EARLY + "?"),
    "Job from a CronJob": (steps("kubectl create job m-$GITHUB_SHA --from=cronjob/migrate", DEPLOY), EARLY),
    "push in parallel": (github(build=job(PUSH), deploy=job(DEPLOY)), UNPUSHED),
    "push needed": (github(build=job(PUSH), deploy=job(DEPLOY, needs="build")), ""),
    "push in a later step": (steps(DEPLOY, PUSH), UNPUSHED),
    "push in another workflow": (github(deploy=job(DEPLOY)) | github(file="build", build=job(PUSH)), UNPUSHED),
    "after that workflow": (
        github("{workflow_run: {workflows: [b]}}", deploy=job(DEPLOY)) | github(file="build", build=job(PUSH)),
        "",
    ),
    "another image in parallel": (
        github(build=job(PUSH), docs=job(PUSH.replace("web", "docs")), deploy=job(DEPLOY, needs="build")),
        "",
    ),
    "restart before the push": (
        {"k8s/web.yaml": workload(image=WEB)}
        | github(build=job(f"docker build --push -t {WEB} ."), deploy=job("kubectl rollout restart deploy/web", WAIT)),
        UNPUSHED,
    ),
    "kaniko in the same stage": (
        gitlab("deploy", build=("stage: deploy", f"/kaniko/executor -c . -d {WEB}:$GITHUB_SHA"), web=DEPLOYS),
        UNPUSHED,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_order(name):
    files, expected = CASES[name]
    assert verdict(files) == expected


def test_a_race_shows_the_job_the_deploy_and_the_migration():
    (finding,) = found(CASES["parallel jobs"][0])
    assert [place.rpartition(":")[2] for place in places(finding)] == ["9", "14", "8"]
    assert finding.fix == "Add `migrate` to its `needs`."
