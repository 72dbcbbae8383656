"""Every public name has an example, which runs."""

import doctest
import inspect

import pytest

import sureness


@pytest.mark.parametrize("name", sureness.__all__)
def test_the_docstring_is_whole_and_its_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    public = getattr(sureness, name)
    text = inspect.cleandoc(public.__doc__)
    sections = ["Parameters", "Returns", "Examples"] if inspect.isfunction(public) else ["Examples"]
    assert [title for title in sections if f"\n{title}\n---" not in text] == []
    example = doctest.DocTestParser().get_doctest(text, {"sureness": sureness}, name, None, None)
    failed, tried = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    assert tried and not failed
