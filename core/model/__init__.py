"""The model behind the Messages API: calls, retries, failures and prices."""
