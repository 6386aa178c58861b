"""Validates a folder that `read` wrote: python scripts/check_schemas.py FOLDER alto-4-4.xsd xlink.xsd tei-epidoc.rng

The schemas are their publishers', so they are not kept here. This needs lxml.
"""

import sys
from pathlib import Path

from lxml import etree

folder, alto, xlink, epidoc = map(Path, sys.argv[1:])
schema = etree.parse(alto)
schema.find("{*}import").set("schemaLocation", xlink.resolve().as_uri())
etree.XMLSchema(schema).assertValid(etree.parse(folder / "alto.xml"))
etree.RelaxNG(etree.parse(epidoc)).assertValid(etree.parse(folder / "epidoc.xml"))
print("Both are valid.")
