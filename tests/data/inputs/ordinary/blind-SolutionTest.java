package leetcode.p464;

import static org.junit.jupiter.api.Assertions.*;
import org.junit.jupiter.api.*;

class SolutionTest {
    private final Solution s = new Solution();

    @Test
    void smallGame() {
        assertFalse(s.canIWin(10, 11));
    }

    @Test
    @Timeout(2)
    void largeGame() {
        assertEquals(true,
                s.canIWin(18, 79));
    }
}
