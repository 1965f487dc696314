version: "3.1"

intents:
- greet
- goodbye
- thank
- affirm
- deny
- rent_bike
- inform
- report_problem
- faq

entities:
- bike
- city
- part

slots:
  bike:
    type: categorical
    values: [electric, mountain, folding]
    influence_conversation: false
    mappings:
    - type: from_entity
      entity: bike
  city:
    type: text
    influence_conversation: false
    mappings:
    - type: from_entity
      entity: city

forms:
  rental_form:
    required_slots:
    - city
    - bike

responses:
  utter_greet:
  - text: Hello! Do you want to rent a bicycle?
  utter_goodbye:
  - text: Goodbye, and good luck!
  utter_thanks:
  - text: It is a pleasure.
  utter_offer_help:
  - text: Do you have another question?

  # The form asks these two.
  utter_ask_city:
  - text: In which city do you need the bicycle?
  utter_ask_bike:
  - text: What type of bicycle do you prefer?
    buttons:
    - title: Electric bicycle
      payload: '/inform{"bike": "electric"}'
    - title: Mountain bicycle
      payload: '/inform{"bike": "mountain"}'
    - title: Folding bicycle
      payload: '/inform{"bike": "folding"}'

  utter_booked:
  - condition:
    - type: slot
      name: bike
      value: electric
    text: Perfect! Your bicycle is in {city}, with a full battery.
  - text: Perfect! Your bicycle is in {city}.
  utter_problem:
  - text: |
      We will change the bicycle today.
      Send a photo to help@example.com, please.
  utter_rephrase:
  - text: I do not understand. Can you use other words?

session_config:
  session_expiration_time: 60
  carry_over_slots_to_new_session: false
