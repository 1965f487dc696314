import pytest

from slu_port.lang.figures import carry_figures, has_doubtful_date


@pytest.mark.parametrize(
    ("languages", "text", "reply", "right"),
    [
        ("en es", "1,500 by 03/04/2027", "1,500 el 03/04/2027", "1.500 el 04/03/2027"),
        ("en-GB es", "by 03/04/2027", "el 03/04/2027", "el 03/04/2027"),
        ("en es-MX", "1,500.50", "1,500.50", "1,500.50"),
        ("en de", "by 25/12/2027", "bis 25/12/2027", "bis 25.12.2027"),
        ("en ja", "03/04/2027", "03/04/2027", "2027/03/04"),
        ("de en", "1.500,25 bis 03.04.2027", "1.500,25 by 03.04.2027", "1,500.25 by 04/03/2027"),
        ("en de", "$2.50 or 2.5%", "$2.50 oder 2.5%", "$2,50 oder 2,5%"),
        ("en de", "1.250 kg", "1.250 kg", "1,250 kg"),
        ("en es", "1500", "1,500", "1500"),
        ("en fr", "1,500", "1,500", "1\u202f500"),
    ],
)
def test_copied_figures_take_the_readers_notation(languages, text, reply, right):
    assert carry_figures(text, reply, tuple(languages.split())) == right


@pytest.mark.parametrize(
    ("target", "text", "reply"),
    [
        ("es", "1,500 by 03/04/2027", "1500 el 4 de marzo de 2027"),
        ("es", "by 03/04/2027", "el 4/3/2027"),
        ("de", "iOS 17.2 at 192.168.100.200", "iOS 17.2 unter 192.168.100.200"),
        ("de", "from 9:00 to 5:30 pm", "von 9 bis 17.30 Uhr"),
        ("fr", "at 5 pm, 1,500", "à 17h00, 1 500"),
        ("es", "$10.00, or -$5 for 3-4", "10 $, o -5 $ por 3 a 4"),
        ("es", "1.250 m, sizes 100,200,300", "1,25 m, tallas 100, 200, 300"),
        ("es", "2 nights", "dos noches"),
        ("es", "two hundred", "200"),
        ("ar", "pay 1500", "ادفع ١٥٠٠"),
        ("ja", "in March", "3月に"),
        ("es", "call 555-0142 on 2027-03-04", "llama al 555 0142 el 2027-03-04"),
    ],
)
def test_a_right_translation_is_left_alone(target, text, reply):
    assert carry_figures(text, reply, ("en", target)) == reply


@pytest.mark.parametrize(
    ("text", "reply"),
    [
        ("1500", "1050"),
        ("15", "150"),
        ("15", "1,5"),
        ("5 or 5", "5"),
        ("$20", "20 €"),
        ("press 1 for an agent", "pulsa 7 para un agente"),
        ("it is -50", "es 50"),
        ("at 9 am", "a las 9 pm"),
        ("call 555-0142", "llama al 555-142"),
        ("at 5 pm", "a las 15"),
        ("03/04/2027", "3 de abril de 2027"),
        ("No", "No 2001/108"),
    ],
)
def test_a_lost_changed_or_invented_figure_is_refused(text, reply):
    assert carry_figures(text, reply, ("en", "es")) is None


def test_a_person_may_say_a_figure_in_other_words_but_not_change_it():
    def carry(reply):
        return carry_figures("12 am on 03/04/2027", reply, ("en", "es"), by_person=True)

    assert carry("medianoche del 03/04/2027") == "medianoche del 03/04/2027"
    assert carry("las 11 del 03/04/2027") is None


def test_a_date_is_doubtful_if_its_order_was_guessed_or_it_has_no_year():
    texts = "03/04/2027", "on 03/04", "03/14/2027", "04/04/2027", "1/2 price, 24/7"
    assert [has_doubtful_date(text, "en") for text in texts] == [True, True, False, False, False]
    assert not any(has_doubtful_date(texts[0], source) for source in ("en-US", "fr"))
