def test_importing_from_the_suites_files_leaves_their_tree_unchanged(rig):
    rig.write("suites/s/helper.py", "WORD = 'imported'\n")
    rig.suite({"one": {"run": """PYTHONPATH="$SUITE_DIR" python3 -c 'import helper; print(helper.WORD)'"""}})
    assert rig.run().log("one") == "imported\n"
    assert [path.name for path in rig.cache.glob("trees/*/*")] == ["helper.py"]
