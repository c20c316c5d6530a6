"""What a command does to a running system."""

import re
from collections.abc import Sequence
from typing import Literal

from policies.model.carriers import CARRIERS, carried_shell
from policies.model.shell import Command
from policies.model.source import UNKNOWN
from policies.model.spec import Spec

Role = Literal["migrate", "deploy", "await", "verify"]

# A program, then words that follow it in this order, whatever flags stand between them.
_COMMANDS: dict[Role, str] = {
    "verify": """
        gate db verify; gate verify; gate db rehearse""",
    "migrate": """
        gate db migrate; alembic upgrade; flask db upgrade; manage.py migrate; manage.py migrate_schemas;
        manage.py db upgrade; django-admin migrate; django migrate; aerich upgrade; yoyo apply;
        piccolo migrations forwards; airflow db migrate; superset db upgrade; prisma migrate deploy;
        prisma db push; knex migrate:latest; knex migrate:up; sequelize db:migrate; sequelize-cli db:migrate;
        typeorm migration:run; typeorm-ts-node-commonjs migration:run; mikro-orm migration:up;
        drizzle-kit migrate; drizzle-kit push; node-pg-migrate up; db-migrate up; supabase db push;
        rails db:migrate; rake db:migrate; rails db:prepare; flyway migrate; mvn flyway:migrate;
        mvnw flyway:migrate; gradlew flywayMigrate; liquibase update; goose up; migrate up; dbmate up;
        dbmate migrate; sql-migrate up; atlas migrate apply; atlas schema apply; sqlx migrate run;
        diesel migration run; sqitch deploy; artisan migrate; console doctrine:migrations:migrate;
        mix ecto.migrate; dotnet ef database update""",
    "await": """
        kubectl rollout status; kubectl wait; oc rollout status; argocd app wait; kubectl argo rollouts status;
        aws ecs wait services-stable""",
    "deploy": """
        gate deploy; kubectl create -f; kubectl patch deployment; kubectl patch deploy; kubectl patch statefulset;
        kubectl apply; kubectl replace; kubectl set image; kubectl rollout restart; oc apply;
        helm upgrade; helm install; helmfile apply; helmfile sync; skaffold run; skaffold deploy;
        argocd app sync; flux reconcile; kapp deploy; terraform apply; tofu apply; terragrunt apply; pulumi up;
        cdk deploy; sam deploy; serverless deploy; aws ecs update-service; aws cloudformation deploy;
        aws lambda update-function-code; gcloud run deploy; gcloud app deploy; az containerapp update;
        fly deploy; flyctl deploy; kamal deploy; docker stack deploy""",
}
_PATTERNS: dict[str, list[tuple[list[str], Role]]] = {}
for _role, _listed in _COMMANDS.items():
    for _program, *_words in map(str.split, _listed.split(";")):
        _PATTERNS.setdefault(_program, []).append((_words, _role))

_CHANGES_NOTHING = r"--(help|check|plan|sql|list|dry-?run(=(?!none|false).*)?|local|for=delete|watch=false)|view-last.*"
_ONLY_ASKS = {"status", "current", "history", "show", "info", "check", "list", "version", "new", "create", "generate"}
_INTERPRETERS = r"python[\d.]*|node|tsx|ts-node|ruby|php"
_PACKAGE_RUNNERS = ("yarn", "pnpm", "bun")
# Other words may stand before these programs' own: a driver, an address, or further tasks.
_ANY_ORDER = ("goose", "mvn", "mvnw", "gradlew", "rake", "rails", "flyway", "liquibase")
_TAKE_A_NAME = ("-n", "--namespace", "--context", "--kube-context", "-f", "-c", "-out", "-e", "--env")
_PROBES = {"curl", "wget", "http", "kubectl", "oc", "helm", "argocd", "flux", "aws", "gcloud", "az"}


def role_of(command: Command, spec: Spec) -> Role | None:
    words = [command.program, *command.args]
    if (declared := spec.database.command) and _is_declared(declared.text.split(), command):
        return "migrate"
    role = _role_of_words(words)
    # The commands of a shell that is carried along are read as commands of their own.
    if command.program in CARRIERS and role is None and not carried_shell(command):
        carried = [piece.strip("'\";") for word in words[1:] for piece in word.split()]
        starts = (index for index, word in enumerate(carried) if word.rpartition("/")[2] in _PATTERNS)
        inner = {_role_of_words(carried[index:]) for index in starts}
        role = "migrate" if "migrate" in inner else "verify" if "verify" in inner else None
    if role is None or any(re.fullmatch(_CHANGES_NOTHING, word) for word in words):
        return None
    # `kubectl create namespace x --dry-run=client -o yaml | kubectl apply -f -` only makes sure that x exists.
    return (
        None
        if role == "deploy" and command.piped_from and {"namespace", "ns"} & {*command.piped_from.args[1:2]}
        else role
    )


def is_probe(command: Command) -> bool:
    """Whether a loop may be using it to ask how a deploy is going."""
    return command.program in _PROBES


def named(command: Command) -> str:
    """The command for a message: its program and first plain words, never a value that may be secret."""
    words = [command.program]
    for previous, word in zip(command.words, command.words[1:], strict=False):
        follows_flag = re.fullmatch(r"-(?!m$|-install|-rm|-$)[\w-]+", previous.text)
        if len(words) < 4 and not follows_flag and re.fullmatch(r"[a-z][a-z:./_-]{0,30}", word.text):
            words.append(word.text)
    return " ".join(words) if command.words[0].known else "the command"


def _role_of_words(words: Sequence[str]) -> Role | None:
    program, *args = words
    program = program.rpartition("/")[2]
    if re.fullmatch(_INTERPRETERS, program):
        operands = [index for index, arg in enumerate(args) if not arg.startswith("-")]
        if operands and re.search(r"(^|[/.])(run[-_]|db[-_])?migrat(e|ions)(\.\w+)?$", args[operands[0]]):
            return None if _ONLY_ASKS.intersection(args) else "migrate"
        return _role_of_words(args[operands[0] :]) if operands else None
    if program in _PACKAGE_RUNNERS and args:
        return _role_of_words(args[args[0] == "run" :] or [""])
    if program == "psql":
        return "migrate" if any("migrat" in arg and arg.endswith(".sql") for arg in args) else None
    patterns = _PATTERNS.get(program, ())
    return next((role for wanted, role in patterns if _leads_with(args, wanted, program in _ANY_ORDER)), None)


def _leads_with(args: Sequence[str], wanted: Sequence[str], any_order: bool) -> bool:
    """Whether these are the subcommand's words: `helm diff upgrade` is no `helm upgrade`."""
    missing = list(wanted)
    for before, arg in zip(("", *args), args, strict=False):
        may_be_value = before.startswith("-") and "=" not in before
        if arg.partition("/")[0] == missing[0] and before not in _TAKE_A_NAME:
            del missing[0]
            if not missing:
                return True
        elif not (arg.startswith("-") or may_be_value or any_order or UNKNOWN in arg):
            return False
    return False


def _is_declared(declared: list[str], command: Command) -> bool:
    """gate.yaml may write the command with the wrappers that the shell reader has taken off."""
    names = [word.rpartition("/")[2] for word in declared]
    if command.program not in names:
        return False
    rest = declared[names.index(command.program) + 1 :]
    return list(command.args[: len(rest)]) == rest and (bool(rest) or len(declared) == 1 or bool(command.wrappers))
