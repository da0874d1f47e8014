test('can I win', () => {
  expect(canIWin(10, 11)).toBe(false);
  expect(canIWin(18, 79)).toBe(true);
  expect(canIWin(6, 8))
    .not.toBe(true);
  expect(canIWin(4, 5)).not.toBe(true);
});
