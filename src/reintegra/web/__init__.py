"""The workbench and the HTTP API: a thin layer over the verbs."""
