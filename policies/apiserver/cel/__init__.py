"""CEL as the API server has it.

cel-expr-python parses, checks types and runs regular expressions. The tree is evaluated here, because that engine
cannot hand a quantity or an optional to a Python function, hold a value that is not known, or tell which field was
read, and because it differs from the server's cel-go on `has()` and `format()`.
"""
