import pytest

from bench.station.serial_log import Arrival, LineSplitter


def lines_of(*arrivals):
    splitter = LineSplitter(baud=10_000)  # A millisecond for each byte.
    return [line for each in arrivals for line in splitter.split(Arrival(*each))]


def test_a_line_is_dated_by_its_first_byte():
    first, second = lines_of((b"radio on\r\nra", 1.0, 0.004), (b"dio off\n", 1.008, 0.008))
    assert (first.text, second.text) == ("radio on", "radio off")
    assert (first.time_s, second.time_s) == pytest.approx((0.988, 0.998))
    assert first.uncertainty_s == second.uncertainty_s == pytest.approx(0.020)


def test_a_stalled_computer_widens_the_uncertainty():
    (line,) = lines_of((b"wake\n", 3.0, 1.5))
    assert line.uncertainty_s > 1.5


def test_a_prompt_with_no_line_ending_is_kept_after_a_pause():
    assert lines_of((b"uart:~$ ", 1.0, 0), (b"", 1.2, 0)) == []
    assert [line.text for line in lines_of((b"uart:~$ ", 1.0, 0), (b"", 1.6, 0))] == ["uart:~$"]


def test_colours_are_dropped_and_a_character_may_arrive_in_two_reads():
    data = "\x00\x1b[1;31m3 µA 完成\x1b[0m\n".encode()
    assert [line.text for line in lines_of((data[:11], 1, 0), (data[11:], 1.1, 0))] == ["3 µA 完成"]


def test_endless_noise_is_cut_into_lines_of_a_bounded_length():
    lines = lines_of(*[(b"x" * 700, 1 + 0.1 * n, 0) for n in range(20)])
    assert lines
    assert max(len(line.text) for line in lines) < 2000
