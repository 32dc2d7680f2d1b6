"""A real browser for the HTML report."""

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By


def start_browser(directory):
    """A headless Chromium that can resolve no host name, and records its console log."""
    options = webdriver.ChromeOptions()
    for flag in ("headless=new", "no-sandbox", "disable-dev-shm-usage", "window-size=1300,900"):
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")
    options.add_argument(f"--user-data-dir={directory}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)


def open_page(browser, directory):
    browser.get((directory / "heap.html").as_uri())
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    assert browser.get_log("browser") == []


def boxes(browser, selector=""):
    return browser.find_elements(By.CSS_SELECTOR, f"#flame div{selector}")


def box(browser, name):
    return next(each for each in boxes(browser) if each.get_attribute("title").startswith(name))
