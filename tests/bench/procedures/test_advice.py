from bench.procedures.advice import best_shunt_ohm


def test_recommended_shunt_is_2_ohms_at_3v3_and_1_ohm_at_1v8():
    assert (best_shunt_ohm(3.3, 0.01), best_shunt_ohm(1.8, 0.013)) == (2, 1)
