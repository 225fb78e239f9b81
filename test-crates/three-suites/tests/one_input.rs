#[test]
fn a_small_parcel_nearby() {
    assert_eq!(postage::postage(450, 1), 180);
    assert_eq!(postage::days(1, true), 3);
}
