"""The stand-in against what MLPerf Tiny's reference firmware prints."""

from instruments.virtual.chip.mlperf import MlperfChip


def lines(activities):
    return b"".join(step.sent for step in activities).decode().replace("\r\n", "|")


def test_the_stand_in_answers_as_the_reference_firmware():
    chip = MlperfChip(classes=2)
    assert lines(chip.power_on()).startswith("m-timestamp-mode-performance|m-lap-us-")
    for command, reply in [
        ("profile%", "m-profile-[ULPMark for tinyML Firmware V0.0.1]|m-model-[kws01]|"),
        ("db load 4%", "m-[Expecting 4 bytes]|"),
        ("db 9a66%", ""),
        ("db 0c0d%", "m-load-done|"),
        ("results%", "m-results-[0.102,0.898]|"),
        ("foo%", "e-[Unknown command: foo]|"),
        ("\nname%", "e-[Unknown command: \nname]|"),
        ("infer 0%", "e-[Inference iterations must be >0]|"),
        ("db load 27649%", "Supplied buffer size 27649 exceeds maximum of 27648|"),
    ]:
        assert lines(chip.receive(command.encode())) == f"{reply}m-ready|"
    assert lines(chip.receive(b"infer 2%")).startswith("m-warmup-start-10|m-warmup-done|")
    assert lines(chip.receive(b"%") + chip.receive(b"name%")) == ""


def test_energy_mode_pulses_its_pin_in_place_of_printing_laps():
    chip = MlperfChip(energy_mode=True)
    assert lines(chip.power_on()) == "m-timestamp-mode-energy|m-init-done|m-ready|"
    activities = chip.receive(b"timestamp%")
    assert lines(activities) == "m-ready|"
    assert [step.state.marker for step in activities] == [True, False, True]
