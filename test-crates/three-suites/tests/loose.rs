#[test]
fn the_answers_are_plausible() {
    assert!(postage::postage(450, 1) > 100);
    assert!(postage::days(1, true) > 1);
}
