---
# Fixtures for LC 464
version: 2
cases:
  - name: statement example
    n: 10
    total: 11
    expected: false
  - name: big pool
    n: 18
    total: 79
    expected: true  # slow
