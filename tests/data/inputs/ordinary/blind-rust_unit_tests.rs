#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn test_464() {
        assert!(!Solution::can_i_win(10, 11));
        assert!(Solution::can_i_win(18, 79));
    }
}
