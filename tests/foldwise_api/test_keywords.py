"""The typed keywords are the options and the arrays, and the docstrings' examples run."""

import doctest
import inspect
from typing import Literal, get_args, get_origin

import pytest

import foldwise
from foldwise.keywords import DensityKeywords, Keywords
from foldwise_core import tables
from foldwise_core.options import DensityOptions, Options
from tests.processes import Server


def choices(annotation):
    if get_origin(annotation) is Literal:
        return set(get_args(annotation))
    return {choice for part in get_args(annotation) for choice in choices(part)}


@pytest.mark.parametrize(
    ("keywords", "options", "arrays"), [(Keywords, Options, tables.ARRAYS), (DensityKeywords, DensityOptions, ())]
)
def test_the_keywords_are_the_options_with_their_choices_and_the_arrays(keywords, options, arrays):
    assert keywords.__annotations__.keys() == {*options.model_fields, *arrays}
    for name, field in options.model_fields.items():
        assert choices(keywords.__annotations__[name]) == choices(field.annotation), name


def test_a_notebook_finds_every_keyword_in_the_signatures():
    with foldwise.Client() as client:
        for function in (foldwise.compare, foldwise.check_stability, client.compare, client.submit, client.read):
            assert inspect.signature(function).parameters.keys() > Keywords.__annotations__.keys()


def assert_examples_run(function):
    (examples,) = doctest.DocTestFinder().find(function, globs={})
    outcome = doctest.DocTestRunner().run(examples)
    assert outcome.attempted
    assert not outcome.failed


@pytest.mark.parametrize("name", ["compare", "density", "check_stability"])
def test_the_librarys_examples_run(name):
    assert_examples_run(getattr(foldwise, name))


def test_the_clients_example_runs(tmp_path, monkeypatch):
    with Server(tmp_path) as server:
        monkeypatch.setenv("FOLDWISE_SERVER", server.url)
        assert_examples_run(foldwise.Client.compare)
