package caniwin

import "testing"

func TestCanIWin(t *testing.T) {
	tests := []struct {
		name     string
		n, total int
		want     bool
	}{
		{name: "example", n: 10, total: 11, want: false},
		{name: "large", n: 18, total: 79, want: true},
	}
	for _, tt := range tests {
		if got := canIWin(tt.n, tt.total); got != tt.want {
			t.Errorf("%s: got %v, want %v", tt.name, got, tt.want)
		}
	}
}
