from builders import layout_of, tiny_study

from simeye import run

HOSTILE = "<script>alert(1)</script>"


def test_the_report_works_offline_and_keeps_names_as_text(browser_page, tmp_path):
    sweep = {"layouts": [layout_of(name=HOSTILE)], "resolution_px": [1, 4]}
    summary = run(
        tiny_study(name=HOSTILE, sweep=sweep, search={"finalists": 2}), tmp_path, workers=1
    )
    browser_page.goto((tmp_path / "report.html").as_uri())
    browser_page.wait_for_selector("#designs .selected")
    assert browser_page.inner_text("h1") == HOSTILE
    assert browser_page.locator("#scene canvas").count() > 0
    assert browser_page.locator(".modebar-btn").count() > 0
    assert browser_page.locator('.modebar-btn[data-title*="Share"]').count() == 0

    coarse = summary.front[0]
    browser_page.click(f'#designs tr[data-number="{coarse.number}"]')
    assert browser_page.get_by_text(f"Trial {coarse.number}: {coarse.error}").is_visible()
    assert browser_page.locator("figcaption:visible").inner_text().startswith(HOSTILE)


def test_the_report_lists_the_cost_and_the_statistic_that_the_study_went_by(browser_page, tmp_path):
    sweep = {"layouts": [layout_of()], "resolution_px": [3]}
    study = tiny_study(sweep=sweep, search={"error": "p95"})
    (design,) = run(study, tmp_path / "study", workers=1, cost=lambda layout: 0.0125).front
    browser_page.goto((tmp_path / "study" / "report.html").as_uri())
    cells = (browser_page.locator(f"#designs {tag}").all_inner_texts() for tag in ("th", "td"))
    row = dict(zip(*cells, strict=True))
    assert (row["Own cost"], row["95th percentile"]) == ("0.0125", f"{design.error.p95:.2f}")
    assert "Price" not in row
