def test_picking_a_listed_address_enters_it_without_its_description(user):
    supply = user.panels.bench.addresses["supply"]
    user.click(user.window.welcome.own_button)
    user.pick(supply, "manual    set by hand")
    assert user.panels.bench.table() == {"supply": {"resource": "manual"}}
