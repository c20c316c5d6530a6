"""A Kubernetes cluster: logging in, requests that change nothing, and what can be learnt by them."""
