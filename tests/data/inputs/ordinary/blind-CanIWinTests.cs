using Xunit;

public class CanIWinTests
{
    [Theory]
    [InlineData(10, 11, false)]
    [InlineData(18, 79, true)]
    public void Examples(int max, int total, bool expected)
    {
        Assert.Equal(expected, new Solution().CanIWin(max, total));
    }
}
