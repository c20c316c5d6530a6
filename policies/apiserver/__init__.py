"""What a Kubernetes API server does with an object: decoding, defaults, validation and admission."""
