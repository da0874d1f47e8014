const canIWin = require('./canIWin');

describe('464. Can I Win', () => {
  it('handles the first example', () => {
    expect(canIWin(10, 11)).toBe(false);
  });

  it('handles a big pool', () => {
    expect(canIWin(18, 79)).toBeTruthy();
  });
});
