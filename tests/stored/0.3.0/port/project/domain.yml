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
  - text: ¡Hola! ¿Quieres alquilar una bicicleta?
  utter_goodbye:
  - text: ¡Adiós, y suerte buena!
  utter_thanks:
  - text: Es un placer.
  utter_offer_help:
  - text: ¿Tienes otra cuestión?

  # The form asks these two.
  utter_ask_city:
  - text: ¿En qué ciudad necesitas la bicicleta?
  utter_ask_bike:
  - text: ¿Qué bici prefieres?
    buttons:
    - title: Bicicleta eléctrica
      payload: '/inform{"bike": "electric"}'
    - title: Bicicleta de montaña
      payload: '/inform{"bike": "mountain"}'
    - title: Bicicleta plegable
      payload: '/inform{"bike": "folding"}'

  utter_booked:
  - condition:
    - type: slot
      name: bike
      value: electric
    text: ¡Perfecto! Vuestra bicicleta es en {city}, con una batería llena.
  - text: ¡Perfecto! Vuestra bicicleta es en {city}.
  utter_problem:
  - text: |
      Cambiaremos la bicicleta hoy.
      Enviar una foto a help@example.com, por favor.
  utter_rephrase:
  - text: No entiendo. ¿Puede utilizas otras palabras?

session_config:
  session_expiration_time: 60
  carry_over_slots_to_new_session: false
