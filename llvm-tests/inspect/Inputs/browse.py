"""browse.py PAGE: uses the page that html.test writes, in Chromium."""

import os
import shutil
import sys
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

HOSTILE = '</script><!--<img src=x onerror=document.title=1>"\\{data}'


def open_browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for option in ["headless", "disable-gpu", "disable-background-networking", "disable-component-update"]:
        options.add_argument(f"--{option}")
    options.add_argument("--window-size=1400,1200")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    return webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)


def find(selector):
    return browser.find_elements(By.CSS_SELECTOR, selector)


def column(title):
    index = [heading.text for heading in find("th")].index(title)
    return [cell.get_attribute("textContent") for cell in find(f"td:nth-child({index + 1})")]


def sort_by(title):
    next(button for button in find("th button") if button.text == title).click()


def tiles():
    return {tile.get_attribute("title").rsplit("\n", 1)[0]: tile for tile in find(".tile")}


def area(element):
    return element.rect["width"] * element.rect["height"]


def check_names():
    assert browser.title == "2 files: fatlink inspect"
    assert HOSTILE in column("name") and "<i>&amp;.o" in column("file")
    assert not find("img, i, [src], [href]")


def check_table():
    assert len(column("name")) == 11
    sort_by("registers")
    registers = [int(text) for text in column("registers")]
    assert registers == sorted(registers, reverse=True) and column("name")[0] == "spills"
    sort_by("registers")
    assert [int(text) for text in column("registers")] == sorted(registers)
    find("#filter")[0].send_keys("shar")
    assert column("name") == ["shares"] * 2
    Select(find("#target")[0]).select_by_value("sm_80")
    assert (column("shared"), column("threads"), find("#count")[0].text) == (["1024"], ["128"], "1 of 1")


def check_treemap():
    whole = area(find("#treemap")[0])
    sizes = {name: Path(name).stat().st_size for name in ["<i>&amp;.o", "hostile.o"]}
    assert tiles().keys() == sizes.keys()
    for name, tile in tiles().items():
        assert abs(area(tile) / whole - sizes[name] / sum(sizes.values())) < 0.005
    tiles()["<i>&amp;.o"].click()
    assert {"spills", "lean", "host code and data"} <= tiles().keys()
    assert abs(sum(map(area, tiles().values())) / whole - 1) < 0.01
    find("#trail button")[0].click()
    tiles()["hostile.o"].click()
    assert not find("img")
    Select(find("#grouping")[0]).select_by_visible_text("target")
    tiles()["<i>&amp;.o"].click()
    assert {"sm_80", "sm_90"} <= tiles().keys()


with open_browser() as browser:
    browser.get(Path(sys.argv[1]).resolve().as_uri())
    check_names()
    check_table()
    check_treemap()
    assert browser.get_log("browser") == []
