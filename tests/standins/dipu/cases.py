import os
import unittest
from pathlib import Path

import torch_dipu


class First(unittest.TestCase):
    def test_add(self):
        assert torch_dipu.call("used_by_tests") == 1

    def test_copy(self):
        assert not Path(os.environ.get("FAULTS", ""), "test_copy").exists(), "the copy differs"

    @unittest.skip("needs more cards")
    def test_reduce(self):
        pass


class Second(unittest.TestCase):
    def test_view(self):
        assert torch_dipu.LIBRARY.exists()


unittest.main()
