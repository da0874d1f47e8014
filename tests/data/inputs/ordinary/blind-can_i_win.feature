Feature: Can I Win

  Scenario Outline: Both sides play perfectly
    Given the numbers 1 to <n>
    When we play to <total>
    Then the answer is <expected>

    Examples:
      | n  | total | expected |
      | 10 | 11    | false    |
      | 18 | 79    | true     |
