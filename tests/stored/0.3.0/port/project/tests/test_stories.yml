version: "3.1"

stories:
- story: a question about the price
  steps:
  - user: |
      buenos días
    intent: greet
  - action: utter_greet
  - user: |
      ¿qué es el precio?
    intent: faq
  - action: utter_faq
