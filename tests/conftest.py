import pytest

pytest.register_assert_rewrite("case", "layout", "cli.toy")


@pytest.fixture
def toy(tmp_path):
    from cli.toy import Toy
    from elf_files import has_namespaces

    # Without namespaces, a toolkit on this machine can show in the results.
    return Toy(tmp_path, has_namespaces())


@pytest.fixture
def clash(toy):
    """Failure A's environment: torch holds cuDNN 8.3.2, and JAX needs 8.8."""
    toy.jax()
    toy.torch()
    return toy
