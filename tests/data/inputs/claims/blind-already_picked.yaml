# expected = can the player about to move force a win?
- n: 10
  total: 11
  expected: false
- n: 18
  total: 79
  expected: true
- n: 10
  total: 11
  already_picked: [1]
  expected: false
