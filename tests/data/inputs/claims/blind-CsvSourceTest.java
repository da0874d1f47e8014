class CsvSourceTest {
    private final Solution s = new Solution();

    @Test
    void examples() {
        assertFalse(s.canIWin(10, 11));
        assertTrue(s.canIWin(10, 1));
    }

    @ParameterizedTest
    @CsvSource({"18, 79, true", "20, 152, true", "4, 5, false"})
    void more(int n, int total, boolean expected) {
        assertEquals(expected, s.canIWin(n, total));
    }
}
