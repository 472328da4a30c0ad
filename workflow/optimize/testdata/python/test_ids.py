from ids import unique


def test_unique():
    assert unique([3, 1, 3, 2, 1]) == [3, 1, 2]


def test_speed(benchmark):
    benchmark(unique, [i * 7919 for i in range(1000)])
