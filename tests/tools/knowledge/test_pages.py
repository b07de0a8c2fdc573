"""Headings in each kind of markup, and the links to them."""

from urllib.parse import unquote

import pytest

from bridge.features.knowledge.links import DocsSite
from bridge.features.knowledge.passages import passages

RST = """\
.. meta::

   :robots: noindex

.. _start:

=======
 Guide
=======

.. a comment
   of two lines

Welcome.

2. What's ``pip.conf``?
=======================

.. code-block:: text

   Not a title
   -----------

----

See :ref:`more <more>`
----------------------

.. note:: Deep.
"""
ADOC = """\
= Guide

// a comment
Welcome.

[[own-id]]
== First steps

----
== not a title
----

////
hidden
////

Set-up & use
~~~~~~~~~~~~

Deep.
"""
MDX = """\
---
title: "Guide"
description: All of it.
---
import Tabs from '@theme/Tabs';

Welcome.
<!--
hidden
-->

## First steps {#own-id}

```js
import React from 'react';
# not a title
```

Set-up & `<use>`
----------------

Deep.
"""


def cut(path, text, url="https://example.org/{stem}.html", anchors=None):
    return [(each.heading, each.link, each.text) for each in passages("", path, text, DocsSite(url, anchors))]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "  \n"])
@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        (
            "a.rst",
            RST,
            [
                ("Guide", "#guide", "Welcome."),
                (
                    "Guide > 2. What's pip.conf?",
                    "#what-s-pip-conf",
                    ".. code-block:: text Not a title ----------- ----",
                ),
                ("Guide > 2. What's pip.conf? > See more", "#see-more", ".. note:: Deep."),
            ],
        ),
        (
            "a.adoc",
            ADOC,
            [
                ("Guide", "", "Welcome."),
                ("Guide > First steps", "#own-id", "---- == not a title ----"),
                ("Guide > First steps > Set-up & use", "#_set_up_use", "Deep."),
            ],
        ),
        (
            "a.mdx",
            MDX,
            [
                ("Guide", "", "All of it. Welcome."),
                ("Guide > First steps", "#own-id", "```js import React from 'react'; # not a title ```"),
                ("Guide > Set-up & <use>", "#set-up--use", "Deep."),
            ],
        ),
    ],
    ids=["rst", "adoc", "mdx"],
)
def test_headings_are_found_and_what_a_page_hides_is_dropped(path, text, expected, newline):
    found = cut(path, text.replace("\n", newline))
    page = "https://example.org/a.html"
    assert [(heading, link.removeprefix(page), " ".join(body.split())) for heading, link, body in found] == expected


@pytest.mark.parametrize(
    ("template", "path", "header", "address"),
    [
        ("{page}", "guide/start.md", "", "guide/start/"),
        ("{page}", "guide/index.rst", "", "guide/"),
        ("{page}", "README.md", "", ""),
        ("{page}", "guide/Index.md", "", "guide/Index/"),
        ("{page}", "README.rst", "", "README/"),
        ("{stem}.html", "guide/v1.2.rst", "", "guide/v1.2.html"),
        ("{stem}.html", "files/Price list (ü).pdf", "", "files/Price%20list%20%28%C3%BC%29.pdf"),
        ("{path}?plain=0", "a#b.md", "", "a%23b.md?plain=0"),
        ("{slug}", "01-guide/02-start.mdx", "", "guide/start"),
        ("{slug}", "guide/guide.md", "", "guide/"),
        ("{slug}", "2021-11-notes.md", "", "2021-11-notes"),
        ("{slug}", "guide/start.md", "id: first", "guide/first"),
        ("{slug}", "guide/start.md", "slug: /hello", "hello"),
        ("{slug}", "guide/start.md", "slug: 'hello'", "guide/hello"),
        ("{slug}", "guide/start.md", "slug: ../up # why", "up"),
        ("{slug}", "05-a/01-b.md", "parse_number_prefixes: false", "05-a/01-b"),
    ],
)
def test_a_template_gives_each_files_address(template, path, header, address):
    text = f"---\n{header}\n---\nWords." if header else "Words."
    assert cut(path, text, f"https://example.org/{template}") == [("", f"https://example.org/{address}", "Words.")]


@pytest.mark.parametrize(
    ("style", "anchors"),
    [
        ("github", ["caf%C3%A9--set_up", "caf%C3%A9--set_up-1"]),
        ("mkdocs", ["cafe-set_up", "cafe-set_up_1"]),
        ("sphinx", ["cafe-set-up", ""]),
        ("none", ["", ""]),
    ],
)
def test_anchors_follow_the_sites_generator(style, anchors):
    found = cut("a.md", "# Café & set_up\n\nOne.\n\n# Café & set_up\n\nTwo.", anchors=style)
    assert [link.partition("#")[2] for _, link, _ in found] == anchors


# Each heading, with the anchors that MkDocs 1.6.1 and Docusaurus 3.10.2 published for it, in a page of them all.
PUBLISHED = [
    ("# Title", "title", ""),
    ("## Title", "title_1", "title-1"),
    ("## Set-up & use", "set-up-use", "set-up--use"),
    ("## Установка", "_1", "установка"),
    ("## हिन्दी शीर्षक", "_2", "हिन्दी-शीर्षक"),
    ("## The _quick_ way", "the-quick-way", "the-quick-way"),
    ("## `__init__` method", "__init__-method", "__init__-method"),
    ("## snake_case_name", "snake_case_name", "snake_case_name"),
    ("## [Ref][r] link", "ref-link", "ref-link"),
    ("## [Wiki](https://e.org/A_(b)) x", "wiki-x", "wiki-x"),
    ("## [1.0.0] - 2020", "100-2020", "100---2020"),
    ("## Foo_1", "foo_1", "foo_1"),
    ("## Foo", "foo", "foo"),
    ("## Foo", "foo_2", "foo-1"),
    ("## Foo-1", "foo-1", "foo-1-1"),
]


@pytest.mark.parametrize(("template", "column"), [("{page}", 1), ("{slug}", 2)])
def test_the_template_alone_gives_the_anchors_that_are_published(template, column):
    text = "".join(f"{row[0]}\n\nPart {number}.\n\n" for number, row in enumerate(PUBLISHED))
    found = cut("a.md", text, f"https://example.org/{template}")
    assert [unquote(link.partition("#")[2]) for _, link, _ in found] == [row[column] for row in PUBLISHED]


@pytest.mark.parametrize(("path", "header"), [("_parts/a.md", ""), ("a.md", "draft: true"), ("a.txt", "")])
def test_what_docusaurus_does_not_publish_has_no_link(path, header):
    assert {link for _, link, _ in cut(path, f"---\n{header}\n---\nWords.", "https://example.org/{slug}")} == {""}


async def test_a_changed_url_changes_the_links(library):
    library.worker(url="https://example.org/{page}")
    place = "[handbook.md > Handbook > Holidays]"
    await library.until_found("holidays", f"{place} https://example.org/handbook/#holidays\nEmployees")
    library.settings.adopt(library.config(url="https://example.com/{path}"))
    await library.until_found("holidays", f"{place} https://example.com/handbook.md#holidays\nEmployees")
