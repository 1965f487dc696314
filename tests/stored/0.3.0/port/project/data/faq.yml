version: "3.1"

nlu:
- intent: faq/price
  examples: |
    - cuánto costó?
    - el que es el precio?
    - qué es el precio?
    - el que es el precio por un día?
    - cuánto un coste de bicicleta?
    - cuánto hace un coste de bicicleta?

- intent: faq/hours
  examples: |
    - a qué tiempo tú próximo?
    - es la tienda cerró por la noche?
    - el que es vuestras horas inaugurales?
    - qué es vuestras horas inaugurales?

- intent: faq/helmet
  examples: |
    - necesito un casco?
    - es un casco incluyó?
    - tienes cascos?
    - puede cojo un casco para mi hijo?
    - es el casco obligatorio?
    - es el casco obligatory?

responses:
  utter_faq/price:
  - text: Una bicicleta cuesta 12 euros para un día.
  utter_faq/hours:
  - text: La tienda abre todos los días en 9:00.
  utter_faq/helmet:
  - text: El precio incluye un casco.
