"""This folder goes on a subprocess's PYTHONPATH, so it holds nothing but `sitecustomize`."""
