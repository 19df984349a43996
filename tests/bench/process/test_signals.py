from bench.process.signals import console_handler


def test_closing_a_windows_console_shuts_down_but_ctrl_c_is_left_to_the_client():
    shutdowns = []
    handle = console_handler(lambda: shutdowns.append(True))
    # CTRL_C_EVENT, CTRL_BREAK_EVENT, CTRL_CLOSE_EVENT, CTRL_LOGOFF_EVENT, CTRL_SHUTDOWN_EVENT
    assert [handle(event) for event in (0, 1, 2, 5, 6)] == [False, False, True, True, True]
    assert len(shutdowns) == 3
