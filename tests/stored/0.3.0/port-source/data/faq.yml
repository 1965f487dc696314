version: "3.1"

nlu:
- intent: faq/price
  examples: |
    - how much does it cost?
    - what is the price?
    - what is the price for one day?
    - is it expensive?
    - how much do I have to pay?
    - tell me your prices
    - how much does a bicycle cost?

- intent: faq/hours
  examples: |
    - when do you open?
    - at what time do you close?
    - what are your opening hours?
    - are you open on Sundays?
    - is the shop open today?
    - at what time does the shop open?
    - is the shop closed at night?

- intent: faq/helmet
  examples: |
    - do I need a helmet?
    - is a helmet included?
    - do you have helmets?
    - can I get a helmet for my son?
    - is the helmet obligatory?
    - I do not have a helmet

responses:
  utter_faq/price:
  - text: A bicycle costs 12 euros for one day.
  utter_faq/hours:
  - text: The shop opens every day at 9:00.
  utter_faq/helmet:
  - text: The price includes a helmet.
