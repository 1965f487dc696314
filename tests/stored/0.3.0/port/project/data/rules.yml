version: "3.1"

rules:
- rule: greet
  steps:
  - intent: greet
  - action: utter_greet

- rule: say goodbye
  steps:
  - intent: goodbye
  - action: utter_goodbye

- rule: answer thanks
  steps:
  - intent: thank
  - action: utter_thanks

- rule: answer a common question
  steps:
  - intent: faq
  - action: utter_faq

- rule: take a report
  steps:
  - intent: report_problem
  - action: utter_problem

- rule: offer other help
  steps:
  - intent: deny
  - action: utter_offer_help

- rule: start a rental
  steps:
  - or:
    - intent: rent_bike
    - intent: affirm
    - intent: inform
  - action: rental_form
  - active_loop: rental_form

- rule: finish a rental
  condition:
  - active_loop: rental_form
  steps:
  - action: rental_form
  - active_loop: null
  - slot_was_set:
    - requested_slot: null
  - action: utter_booked

- rule: ask again when unsure
  steps:
  - intent: nlu_fallback
  - action: utter_rephrase
