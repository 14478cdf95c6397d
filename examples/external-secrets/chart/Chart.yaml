apiVersion: v2
name: web
description: Stands for an application that takes a password as a Helm value
version: 1.0.0
