"""Bash's grammar, which includes that of POSIX sh.

Whether a failure is masked turns on how `&&`, `||`, pipes and redirects nest. tree-sitter-bash nests them wrongly
around redirects and heredocs, and accepts scripts that bash refuses, so this parser follows bash itself.
"""

import re

from gate.readers.shell import syntax as sh
from gate.readers.shell.scanner import ShellSyntaxError
from gate.readers.shell.tokens import Tokens
from policies.model.source import Location, Text
from policies.patterns import lazy_pattern

_CLOSERS = {"", "then", "elif", "else", "fi", "do", "done", "esac", "}", ")", ";;", ";&", ";;&"}
_REDIRECT = lazy_pattern(r"(\d*|\{\w+\})(<<<|<<-|<<|<>|<&|>&|>>|>\||&>>|&>|[<>](?!\())")
_ASSIGNMENT = lazy_pattern(r"([A-Za-z_]\w*)(\[(?:[^][\n]|\[[^]\n]*\])*\])?(\+?)=", re.ASCII)
_FUNCTION = lazy_pattern(r"""([^\s;&|()<>'"`$=\\]+)[ \t]*\([ \t]*\)""")
DECLARATIONS = {"export", "local", "declare", "typeset", "readonly"}


def parse(text: Text) -> sh.Block:
    return _Parser(text).program()


class _Parser(Tokens):
    def program(self) -> sh.Block:
        statements: list[sh.Node] = []
        try:
            self._statements(statements)
            if self.position < len(self.source):
                raise self._unexpected()
            self._read_heredocs()
        except ShellSyntaxError:
            # The shell reads as it goes, so it never sees the data that an installer keeps after its `exit`.
            if not any(_ends_script(statement) for statement in statements):
                raise
        return sh.Block(tuple(statements))

    def parenthesised(self, opened: int) -> sh.Block:
        outer, self._heredocs = self._heredocs, []
        body = sh.Block(tuple(self._statements([])))
        self._heredocs = outer + self._heredocs
        self._expect(")", opened)
        return body

    def _statements(self, statements: list[sh.Node]) -> list[sh.Node]:
        while self._skip_lines() not in _CLOSERS:
            node = self._and_or()
            end = self.position
            separator = self._take(";", "&", "\n")
            statements.append(sh.Background(node, self.text.locate(end, 1)) if separator == "&" else node)
            if not separator:
                break
        return statements

    def _block(self) -> sh.Block:
        statements = self._statements([])
        if not statements and self._peek():
            raise self._unexpected(", where a command should be")
        return sh.Block(tuple(statements))

    def _and_or(self) -> sh.Node:
        node = self._pipeline()
        while operator := self._take("&&", "||"):
            at = self.text.locate(self.position - 2, 2)
            self._skip_lines()
            node = sh.AndOr(node, operator, self._pipeline(), at)
        return node

    def _pipeline(self) -> sh.Node:
        if prefix := self._take("!", "time"):
            at = self.text.locate(self.position - 1, 1)
            if self._peek() == "word" and self.source.startswith("-p ", self.position):
                self.position += 2
            body = sh.Block(()) if self._peek() in ("", ";", "\n") else self._pipeline()
            return sh.Not(body, at) if prefix == "!" else body
        stages = [self._command()]
        while pipe := self._take("|", "|&"):
            at = self.text.locate(self.position - len(pipe), len(pipe))
            self._skip_lines()
            stages.append(self._command())
        return sh.Pipe(tuple(stages), at) if len(stages) > 1 else stages[0]

    def _command(self) -> sh.Node:
        token, start = self._peek(), self.position
        redirects: list[sh.Redirect] = []
        if token == "word" and (function := _FUNCTION.match(self.source, start)):
            self.position = function.end()
            return self._function(function[1], self.text.locate(start, len(function[1])))
        if token in ("word", "time"):
            node: sh.Node = self._simple(redirects)
        else:
            node = self._compound(token, start)
            while self._redirect(redirects):
                pass
        return sh.Redirected(node, tuple(redirects)) if redirects else node

    def _compound(self, token: str, start: int) -> sh.Node:
        if self.source.startswith("((", start) and (arithmetic := self.arithmetic()):
            return arithmetic
        if not self._take("(", "{", "if", "while", "until", "for", "select", "case", "[[", "function", "coproc"):
            raise self._unexpected()
        at = self.span(start)
        if token in ("(", "{"):
            body = self._block()
            self._expect(")" if token == "(" else "}", start)
            return sh.Subshell(body) if token == "(" else body
        if token in ("while", "until"):
            return sh.While(self._block(), self._loop_body(start), at, token == "until")
        if token == "function":
            name = self._word().plain
            self.position = re.compile(r"(?:[ \t]*\([ \t]*\))?").match(self.source, self.position).end()  # type: ignore[union-attr]
            return self._function(name, at)
        if token == "coproc":
            self.position = re.compile(r"(?:\s+\w+(?=\s+[{(]))?").match(self.source, self.position).end()  # type: ignore[union-attr]
            return sh.Background(self._command(), at)
        if token == "[[":
            return self._test(start)
        return self._if(start) if token == "if" else self._case(start) if token == "case" else self._for(start)

    def _function(self, name: str, at: Location) -> sh.Function:
        if self._skip_lines() == "word":
            raise self._unexpected(", where the function's `{` should be")
        return sh.Function(name, self._command(), at)

    def _if(self, start: int) -> sh.If:
        at = self.text.locate(start, 2)
        condition = self._block()
        self._expect("then", start)
        then = self._block()
        if self._take("elif"):
            return sh.If(condition, then, self._if(start), at)
        otherwise = self._block() if self._take("else") else None
        self._expect("fi", start)
        return sh.If(condition, then, otherwise, at)

    def _for(self, start: int) -> sh.Node:
        at = self.span(start)
        if self._peek() == "(" and self.source.startswith("((", self.position):
            self.position += 2
            clauses = []
            for end in (";", ";", "))"):
                clauses.append(sh.Arithmetic(self.parts(";)", nests="()")))
                if not self.source.startswith(end, self.position):
                    raise self._unexpected(f", where `{end}` should be")
                self.position += len(end)
            self._take(";")
            # As a command, `((i=0))` would fail.
            first = sh.Simple((), (sh.Word((sh.Literal(":", False),), at), sh.Word((clauses[0],), at)))
            return sh.Block((first, sh.While(clauses[1], self._loop_body(start), at, step=clauses[2])))
        name = self._word().plain
        self._skip_lines()
        words = self._words() if self._take("in") else [sh.Word((sh.Parameter("@", True, at),), at)]
        self._take(";")
        return sh.For(name, tuple(words), self._loop_body(start), at)

    def _loop_body(self, start: int) -> sh.Node:
        if self._skip_lines() == "{":
            return self._command()
        self._expect("do", start)
        body = self._block()
        self._expect("done", start)
        return body

    def _case(self, start: int) -> sh.Case:
        subject, branches = self._word(), []
        self._skip_lines()
        self._expect("in", start)
        while self._skip_lines() not in ("esac", ""):
            self._take("(")
            patterns = [self._word()]
            while self._take("|"):
                patterns.append(self._word())
            self._expect(")", start)
            branches.append((tuple(patterns), sh.Block(tuple(self._statements([])))))
            if not self._take(";;", ";&", ";;&"):
                break
        self._expect("esac", start)
        return sh.Case(subject, tuple(branches))

    def _test(self, start: int) -> sh.Test:
        words: list[sh.Word] = []
        while (token := self._skip_lines()) not in ("]]", "", ";"):
            begin = self.position
            if words and words[-1].plain == "=~":
                parts = self.parts(" \t\n;)", nests="()")
            elif token in ("&&", "||", "(", ")") or self.source[begin] in "<>":
                self.position += 2 if token in ("&&", "||") else 1
                parts = (sh.Literal(self.source[begin : self.position], False),)
            else:
                parts = self._word().parts
            words.append(sh.Word(parts, self.span(begin)))
        self._expect("]]", start)
        return sh.Test(tuple(words))

    def _word(self) -> sh.Word:
        self._peek()
        if word := self.word():
            return word
        raise self._unexpected()

    def _words(self) -> list[sh.Word]:
        words = []
        while self._peek() and (word := self.word()):
            words.append(word)
        return words

    def _simple(self, redirects: list[sh.Redirect]) -> sh.Simple:
        assignments: list[sh.Assignment] = []
        words: list[sh.Word | sh.Assignment] = []
        declares = False
        while self._peek():
            if self._redirect(redirects):
                continue
            if (declares or not words) and (assignment := self._assignment()):
                (words if words else assignments).append(assignment)
            elif word := self.word():
                declares = declares or (not words and word.plain in DECLARATIONS)
                words.append(word)
            else:
                break
        return sh.Simple(tuple(assignments), tuple(words))

    def _assignment(self) -> sh.Assignment | None:
        if not (head := _ASSIGNMENT.match(self.source, self.position)):
            return None
        self.position = head.end()
        array: list[sh.Word] | None = None
        if self.source.startswith("(", self.position):
            self.position += 1
            array = self._words()
            while self._take("\n"):
                array += self._words()
            self._expect(")", head.end())
        value = self.word() or sh.Word((), self.span(head.start()))
        return sh.Assignment(head[1], value, bool(head[3]), bool(head[2]), None if array is None else tuple(array))

    def _redirect(self, redirects: list[sh.Redirect]) -> bool:
        self._peek()
        if not (found := _REDIRECT.match(self.source, self.position)):
            return False
        self.position = found.end()
        self._peek()
        if not (target := self.word()):
            raise self.error(f"`{found[2]}` is followed by no file; is it a `<placeholder>`?", found.start(2))
        redirects.append(sh.Redirect(found[1], found[2], target))
        if found[2] in ("<<", "<<-"):
            self._heredocs.append(redirects[-1])
        return True


def _ends_script(node: sh.Node) -> bool:
    first = node.words[0] if isinstance(node, sh.Simple) and node.words else None
    return isinstance(first, sh.Word) and first.plain in ("exit", "exec")
