version: "3.1"

stories:
- story: a question about the price
  steps:
  - user: |
      good morning
    intent: greet
  - action: utter_greet
  - user: |
      what is the price?
    intent: faq
  - action: utter_faq
