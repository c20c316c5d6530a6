"""Which Node projects of an image cannot run without their `node_modules`."""

import re
from collections.abc import Iterable

from gate.readers.reading import Reading
from policies.model.image import Stage

_SERVER = r'"dependencies"\s*:\s*\{[^}]*"(express|fastify|koa|restify|hono|@hapi/hapi|@nestjs/core|@apollo/server)"'
# These copy dependencies into what they build, or keep them somewhere else.
_BUNDLER = (
    r'bundle|esbuild|pack\b|rollup|rolldown|\bncc\b|tsup|tsdown|parcel|"(vite|next|nuxt|nx|pkg)"|\bbun\b|yarn@[2-9]'
)


def unbundled_servers(reading: Reading, stages: Iterable[Stage]) -> tuple[str, ...]:
    paths = {
        command.place.find("package.json", reading.index)
        for stage in stages
        for command in stage.commands
        if command.program in ("npm", "yarn", "pnpm")
    }
    texts = filter(None, map(reading.text, sorted(filter(None, paths))))
    return tuple(
        text.at.path for text in texts if re.search(_SERVER, text.value) and not re.search(_BUNDLER, text.value)
    )
