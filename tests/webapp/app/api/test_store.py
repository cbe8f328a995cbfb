import store


def test_finds_an_item_by_its_name():
    assert store.find("Milk") == {"name": "Milk", "bought": False}
    assert store.find("Tea") is None
