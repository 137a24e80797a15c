"""Two tabs that log in at the same moment, to a server and to the service."""

import re

import requests

from .classes import log_in


def assert_two_tabs_log_in(hub, user, path):
    """Both send each request before either has its answer. Returns the browser and the pages."""
    browser = log_in(hub, user, "any").browser
    urls, pages = [hub.url + path] * 2, []
    while urls:
        sent = [browser.prepare_request(requests.Request("GET", url)) for url in urls]
        answers = [browser.send(each, allow_redirects=False) for each in sent]
        assert all(each.ok for each in answers), answers
        urls = [each.next.url for each in answers if each.is_redirect]
        pages += [each for each in answers if not each.is_redirect]
    assert len(pages) == 2 and not any("state" in each.name for each in browser.cookies)
    return browser, pages


def assert_both_tabs_can_act(hub, user):
    browser, pages = assert_two_tabs_log_in(hub, user, "services/ach/classes")
    for page in pages:
        headers = {"X-XSRFToken": re.search(r'xsrf_token: "(.+?)"', page.text)[1]}
        answer = browser.post(f"{hub.url}services/ach/api/classes", headers=headers, json={})
        assert answer.status_code == 400, answer.text  # It has got as far as the empty form.


def assert_unfinished_logins_leave_few_cookies(hub):
    browser = requests.Session()
    for _ in range(45):
        browser.get(f"{hub.url}services/ach/classes", allow_redirects=False)
    assert 0 < len(browser.cookies) <= 21
